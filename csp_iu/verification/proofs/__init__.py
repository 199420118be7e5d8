"""What holds of every scene, of any size. A proof that fails shows nothing."""
