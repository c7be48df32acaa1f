(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type

(type_identifier) @use

(public_field_definition
  name: (property_identifier) @name
  value: (arrow_function body: (_) @body) @function)

(interface_declaration) @interface
(extends_clause value: [(identifier) @base (member_expression object: (_) @receiver property: (_) @base)])
(implements_clause [(type_identifier) @base (generic_type name: (type_identifier) @base)])
(extends_type_clause [(type_identifier) @base (generic_type name: (type_identifier) @base)])
(extends_type_clause) @heritage
(type_alias_declaration
  value: [(type_identifier) @rename (generic_type name: (_) @rename) (intersection_type) @rename])
(required_parameter pattern: (identifier) @parameter type: (_ (type_identifier) @annotation))
