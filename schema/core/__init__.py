"""What every declaration and transport uses: the Registry, packets, errors, limits."""
