"""The FAISS index, exact metrics, re-ranking and geometric verification."""
