"""One file for each rule. Its name is the rule's, and its docstring's first line says what it does."""
