"""Plain records that pass between layers."""
