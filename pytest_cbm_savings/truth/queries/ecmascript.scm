[(function_expression) (generator_function) (arrow_function) (method_definition)] @function
(function_declaration name: (_) @name body: (_) @body) @function
(generator_function_declaration name: (_) @name body: (_) @body) @function
(method_definition name: (property_identifier) @name body: (_) @body (#not-eq? @name "constructor")) @function
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function body: (_) @body) (function_expression !name body: (_) @body)] @function)
(expression_statement
  (assignment_expression
    left: (member_expression object: (_) @owner property: (property_identifier) @name)
    right: [(arrow_function body: (_) @body) (function_expression !name body: (_) @body)] @function)
  (#not-any-of? @name "exports" "default"))
(expression_statement
  (assignment_expression
    left: (member_expression object: (_) @owner property: (property_identifier) @name)
    right: (function_expression name: (_) @mention body: (_) @body) @function)
  (#eq? @name @mention))
(class) @class
(class_declaration name: (_) @name) @class
; Whoever imports a default export chooses its name.
(export_statement "default" declaration: (_) @open)

(call_expression function: (identifier) @call)
(call_expression function: (member_expression object: (_) @receiver property: (property_identifier) @call))

(import_statement
  (import_clause (named_imports (import_specifier name: (identifier) @import !alias)))
  source: (string (string_fragment) @module))
(import_statement
  (import_clause (namespace_import (identifier) @alias))
  source: (string (string_fragment) @module))
(variable_declarator
  name: [(identifier) @alias (object_pattern (shorthand_property_identifier_pattern) @import)]
  value: (call_expression function: (identifier) @_require arguments: (arguments (string (string_fragment) @module)))
  (#eq? @_require "require"))
(variable_declarator
  name: (identifier) @import
  value: (member_expression
    object: (call_expression function: (identifier) @_require arguments: (arguments (string (string_fragment) @module)))
    property: (_) @mention)
  (#eq? @_require "require")
  (#eq? @import @mention))

(comment) @comment
; The title of a test.
(call_expression
  function: (identifier) @_test
  arguments: (arguments . (string) @comment)
  (#any-of? @_test "describe" "it" "test"))
(export_specifier name: (identifier) @mention !alias)
(export_statement
  (export_clause (export_specifier name: (identifier) @export !alias))
  source: (string (string_fragment) @module))
(assignment_expression
  left: (_) @_exports
  right: (object (shorthand_property_identifier) @mention)
  (#eq? @_exports "module.exports"))

(arguments (identifier) @use)
(member_expression object: (identifier) @use)
(new_expression constructor: (identifier) @use)

(arguments [(identifier) @passed (member_expression property: (_) @passed)])

(class_heritage) @heritage
[(import_specifier alias: (_)) (export_specifier alias: (_)) (pair_pattern)] @rename
(export_statement value: (_) @rename)
(variable_declarator value: [(identifier) @rename (member_expression property: (_) @rename)])
(assignment_expression right: [(identifier) @rename (member_expression property: (_) @rename)])
(pair value: (identifier) @rename)
