# Your own names for topics, by id. A name follows its topic from release to release.
# 12: Delivery delays
