"""What every layer may use: argument checks, threads and wording."""
