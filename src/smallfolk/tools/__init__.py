"""Things that agents and workflows can use besides a model."""
