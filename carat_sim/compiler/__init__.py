"""From C to instrumented IR: clang, linking, restrictions, guards, tracking and signing."""
