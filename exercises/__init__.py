"""Labs, quizzes and the grader. `docs/instructors.md` is the guide."""
