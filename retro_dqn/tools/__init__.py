"""Tools for making and checking an integration."""
