package job

// SQLCall is the part of a Call that is particular to SQL.
type SQLCall struct{} // TODO
