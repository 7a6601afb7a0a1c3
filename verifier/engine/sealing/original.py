from verifier.engine.store import Store


def original_blobs(recipe: str, store: Store) -> set[str]:
    return {recipe}
