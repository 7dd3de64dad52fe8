"""Search for a win over snapshots, after Go-Explore (Ecoffet et al., 2021). Imports no torch."""
