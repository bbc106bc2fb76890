"""Finding places in a text: sentences, words, mentions and names."""
