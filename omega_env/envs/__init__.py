"""The environments, all on one core, and adapters to other libraries."""
