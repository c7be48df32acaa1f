(function_definition) @function
; A name in capitals may be a macro that stands for the real one.
(function_definition
  declarator: [
    (function_declarator declarator: (identifier) @name)
    (pointer_declarator declarator: (function_declarator declarator: (identifier) @name))
    (pointer_declarator declarator: (pointer_declarator declarator: (function_declarator declarator: (identifier) @name)))]
  body: (_) @body
  (#match? @name "[a-z]")) @function
((function_definition (storage_class_specifier) @_storage) @private (#eq? @_storage "static"))
(struct_specifier name: (_)? @name body: (_)) @class
[(union_specifier name: (_) @name body: (_)) (enum_specifier name: (_) @name body: (_))] @type
(type_definition declarator: (type_identifier) @name) @type

(call_expression function: (identifier) @call)

(comment) @comment
(declaration
  declarator: [
    (function_declarator declarator: (identifier) @mention)
    (pointer_declarator declarator: (function_declarator declarator: (identifier) @mention))])

(argument_list (identifier) @use)
(struct_specifier name: (_) @use !body)
