"""Many runs at once. Experiments return data, and draw nothing."""
