"""What a column can be: one of the features, or a reason why it is left out."""

NUMBER, VECTOR, CATEGORY, TEXT = TYPES = ("number", "vector", "category", "text")  # that a user can give a column
SPARSE = "sparse"  # svmlight's pairs of index and value
FEATURES = (*TYPES, SPARSE)

ID, DATE, EMPTY, IGNORED = ("looks like an id", "dates", "empty", "ignored")
FOLDS, GROUPS, WEIGHTS = ("sets the folds", "sets the groups", "weighs the test rows")
BYTES, NESTED, STRAY = ("binary data", "lists or objects", "stray cells")
BOOKKEEPING = "bookkeeping"
