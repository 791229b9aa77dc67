"""The gallery: images with one defect each, judged by job status alone and by Seatrial."""
