"""Finding the attributes that know the future."""
