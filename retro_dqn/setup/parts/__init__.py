"""What a resolved config builds."""
