"""From a folder to a validated integration. Nothing here runs an emulator."""
