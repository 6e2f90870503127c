"""The queue at one moment, and the whole wait of the jobs in question. The engine gives every reason."""
