"""The gallery: images with one defect each, and sound ones, as Seatrial judges them."""
