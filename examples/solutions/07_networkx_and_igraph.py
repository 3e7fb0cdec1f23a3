regions = result.region_graph().to_networkx()
busiest = max(regions, key=regions.degree)
print("segment", regions.nodes[busiest]["segment"], "touches", regions.degree[busiest])
