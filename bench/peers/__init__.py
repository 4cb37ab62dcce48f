"""Times nearkit's k-means beside other libraries. Run it through `./dev bench peers`."""
