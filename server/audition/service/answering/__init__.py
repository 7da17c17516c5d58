"""Turn what the user vouches for into tests, and check the same candidates against them."""
