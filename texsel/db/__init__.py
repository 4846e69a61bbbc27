"""What any table needs: a connection, the embedded server, the store, and safe jobs."""
