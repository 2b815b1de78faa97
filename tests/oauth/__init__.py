"""Apps that sign in with OAuth."""
