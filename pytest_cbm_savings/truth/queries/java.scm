(method_declaration name: (_) @name body: (_)? @body) @function
[(constructor_declaration) (lambda_expression)] @function
(class_declaration name: (_) @name) @class
(object_creation_expression (class_body) @class)
(enum_constant (class_body) @class)
[(interface_declaration name: (_) @name) (enum_declaration name: (_) @name) (record_declaration name: (_) @name)] @type
; An inherited method may overload the name.
(class_declaration [(superclass) (super_interfaces)] body: (class_body (method_declaration) @open))
[(interface_body (method_declaration) @open) (enum_body_declarations (method_declaration) @open)]
(record_declaration body: (class_body (method_declaration) @open))
((method_declaration name: (_) @_name) @open
  (#any-of? @_name "clone" "equals" "finalize" "getClass" "hashCode" "notify" "notifyAll" "toString" "wait"))

(method_invocation !object name: (_) @call)
(method_invocation object: (_) @receiver name: (_) @call)

(import_declaration (scoped_identifier scope: (_) @module name: (_) @import))

[(line_comment) (block_comment)] @comment

(constructor_declaration name: (_) @use)
(method_invocation object: (identifier) @use)
(type_identifier) @use

(interface_declaration) @interface
(superclass [(type_identifier) @base (generic_type . (type_identifier) @base)])
(super_interfaces (type_list [(type_identifier) @base (generic_type . (type_identifier) @base)]))
(extends_interfaces (type_list [(type_identifier) @base (generic_type . (type_identifier) @base)]))
[(superclass) (super_interfaces) (extends_interfaces)] @heritage
(object_creation_expression type: (_) @heritage (class_body))
