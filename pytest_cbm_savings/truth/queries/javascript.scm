(class_heritage [(identifier) @base (member_expression object: (_) @receiver property: (_) @base)])
