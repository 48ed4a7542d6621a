"""What a running stage needs from its machine: devices, plug-ins and progress bars."""
