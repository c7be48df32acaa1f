(function_item name: (identifier) @name body: (_) @body) @function
(impl_item type: (_) @owner body: (declaration_list (function_item) @function))
(closure_expression) @function
(struct_item name: (_) @name) @class
[(enum_item name: (_) @name) (union_item name: (_) @name) (trait_item name: (_) @name) (type_item name: (_) @name)] @type
; A macro may define anything, and an operator or a loop may call a trait's method.
(source_file [(macro_invocation) @type (expression_statement (macro_invocation) @type)])
(impl_item trait: (_) body: (declaration_list (function_item) @open))

(call_expression function: (identifier) @call)
(call_expression function: (field_expression value: (_) @receiver field: (field_identifier) @call))
(call_expression function: (scoped_identifier path: (_) @receiver name: (identifier) @call))

(source_file (use_declaration argument: (scoped_identifier path: (_) @module name: (identifier) @import)))
(source_file (use_declaration argument: (scoped_use_list path: (_) @module list: (use_list (identifier) @import))))
(source_file (mod_item name: (identifier) @module @alias !body))

[(line_comment) (block_comment)] @comment

(arguments (identifier) @use)
(scoped_identifier path: (identifier) @use)
(type_identifier) @use

; #[test], #[tokio::test], #[bench] and #[cfg(test)], before an item or inside a file or module.
((attribute_item) @_attribute
  . [(attribute_item) (line_comment)]*
  . [(function_item) (impl_item) (mod_item) (struct_item) (enum_item) (trait_item)] @test
  (#match? @_attribute "^#.(\\w+::)*(\\w*test|test_case|bench|cfg\\((all\\(|any\\()?test)\\b"))
(source_file (inner_attribute_item) @_attribute (#eq? @_attribute "#![cfg(test)]")) @test

(trait_item) @interface
(impl_item
  trait: [
    (type_identifier) @base
    (generic_type type: (type_identifier) @base)
    (scoped_type_identifier path: (_) @receiver name: (_) @base)]
  type: [(type_identifier) @implementer (generic_type type: (type_identifier) @implementer)])
(impl_item trait: (_) @heritage)
(trait_item bounds: (_) @heritage)
[(macro_definition) (macro_invocation) (attribute_item)] @heritage
(use_as_clause) @rename
