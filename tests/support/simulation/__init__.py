"""What people do to their originals and their computers, beside a model of what the archive must then hold."""
