(function_definition name: (identifier) @name body: (_) @body) @function
(lambda) @function
(class_definition name: (identifier) @name) @class

(call function: (identifier) @call)
(call function: (attribute object: (_) @receiver attribute: (identifier) @call))

(import_from_statement module_name: (_) @module name: (dotted_name) @import)
(import_from_statement
  module_name: (_) @module
  name: (aliased_import name: (_) @import alias: (_) @mention)
  (#eq? @import @mention))
(import_statement name: (dotted_name) @module @alias)
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias))

(comment) @comment
(expression_statement . (string) @comment .)
(assignment left: (identifier) @_all right: (_ (string (string_content) @mention)) (#eq? @_all "__all__"))

(argument_list (identifier) @use)
(attribute object: (identifier) @use)
(decorator (identifier) @use)
(typed_parameter type: (type (identifier) @use))
(function_definition return_type: (type (identifier) @use))

(argument_list [(identifier) @passed (attribute attribute: (_) @passed)])
(keyword_argument value: [(identifier) @passed (attribute attribute: (_) @passed)])
(tuple (attribute attribute: (_) @passed))
(list [(identifier) @passed (attribute attribute: (_) @passed)])

(class_definition
  superclasses: (argument_list
    [
      (identifier) @base
      (attribute object: (_) @receiver attribute: (_) @base)
      (subscript value: [(identifier) @base (attribute object: (_) @receiver attribute: (_) @base)])]))
(class_definition superclasses: (_) @heritage)
(aliased_import name: (_) @rename)
(assignment right: [(identifier) @rename (attribute attribute: (_) @rename) (subscript value: (_) @rename)])
(assignment right: [(conditional_expression) (boolean_operator) (expression_list)] @rename)
; A class's attribute is no name that another class could give as its base.
(class_definition
  body: (block (expression_statement (assignment right: [(identifier) @use (attribute attribute: (_) @use)]))))
(typed_parameter . (identifier) @parameter type: (type (identifier) @annotation))
