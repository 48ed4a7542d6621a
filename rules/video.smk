# 360-degree video to Gaussian vectors.


# Frame sampling, person detection and pose in one pass, as frames are too large to store.
use rule job as keypoints with:
    wildcard_constraints:
        stage="keypoints",
    resources:
        **needs(6000, network=True, minutes=120),


# Six slots of people, encoded.
use rule job as gaussians with:
    wildcard_constraints:
        stage="gaussians",
    resources:
        **needs(1000),
