"""What every layer needs: errors, atomic files, notes, threads and typed settings."""
