"""`record`: play by keyboard or gamepad."""
