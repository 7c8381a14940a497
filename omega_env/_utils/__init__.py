"""What every layer may use: errors, files, text, signals and things by name."""
