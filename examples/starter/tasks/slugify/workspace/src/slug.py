def slugify(title, max_length=60):
    return title.lower().replace(" ", "-")
