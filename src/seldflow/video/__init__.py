"""From 360-degree video to people, their keypoints, and the Gaussian vectors of their mouths."""
