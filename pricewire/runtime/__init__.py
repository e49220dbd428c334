"""What a running process needs: its data folder, logs, metrics, tasks and worker processes."""
