"""What lies between a config and Torque's queues."""
