"""`record`: play by keyboard."""
