"""What a running baytop has found, as other processes read it."""
