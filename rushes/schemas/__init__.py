"""Records, configs, table schemas and conventions. Imports nothing else of ours."""
