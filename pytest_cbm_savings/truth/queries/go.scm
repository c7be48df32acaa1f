(function_declaration name: (_) @name body: (_)? @body) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration name: (_)? @self type: (_) @owner))
  name: (_) @name
  body: (_)? @body) @function
(func_literal) @function
(type_spec name: (_) @name type: (struct_type)) @class
[(type_spec name: (_) @name) (type_alias name: (_) @name)] @type

(call_expression function: (identifier) @call)
(call_expression function: (selector_expression operand: (_) @receiver field: (_) @call))

(import_spec !name path: (_) @module)
(import_spec name: (package_identifier) @alias path: (_) @module)

(comment) @comment

(argument_list (identifier) @use)
(type_identifier) @use

(argument_list [(identifier) @passed (selector_expression field: (_) @passed)])

(function_declaration
  parameters: (parameter_list (parameter_declaration type: (_) @_type))
  (#match? @_type "^[*]?testing[.]")) @test

(type_spec type: (interface_type)) @interface
(package_clause (package_identifier) @mention)
(parameter_declaration
  name: (_) @parameter
  type: [(type_identifier) @annotation (pointer_type (type_identifier) @annotation)])
