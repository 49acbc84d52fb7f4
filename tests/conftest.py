from hypothesis import settings

# No deadline, since a first example may have to compile.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
