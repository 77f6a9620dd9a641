"""The disks, their names and their bays."""
