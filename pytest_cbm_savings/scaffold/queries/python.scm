(function_definition name: (identifier) @name body: (_) @body) @function
(lambda) @function
(class_definition name: (identifier) @name) @class

(call function: (identifier) @call)
(call function: (attribute object: (_) @receiver attribute: (identifier) @call))

(import_from_statement module_name: (_) @module name: (dotted_name) @import)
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
