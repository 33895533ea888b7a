# Your own topics. Every key is optional. Give a topic by its id, or by its name if you track it.
#
# track:                      # topics that must exist; the examples are optional
#   Installation appointments: ["The technician never came", "Nobody showed up to install it"]
# merge: [[12, 4, 14]]        # the first id stays
# split: {3: 2}               # into this many
# hide: [7]
# headings:
#   Billing: [12, 0]
# corrections:                # doc_id: topic
#   "250635": 12
