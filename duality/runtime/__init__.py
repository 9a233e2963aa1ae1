"""What any long computation needs: deadlines, child processes, progress and errors."""
